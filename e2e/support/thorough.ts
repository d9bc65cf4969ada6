const wanted = Boolean(process.env.TEST_THOROUGH);

/** For a slow test of a case near one that `npm test` shows. With them all, CI would pass 15 minutes on some machines. */
export const thorough = {
  test: wanted ? test : test.skip,
  describe: wanted ? describe : describe.skip,
};
