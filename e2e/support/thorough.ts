const wanted = Boolean(process.env.TEST_THOROUGH);

/** For a slow test that `npm test` leaves out. With them all, CI would pass 15 minutes on some machines. */
export const thorough = {
  test: wanted ? test : test.skip,
  describe: wanted ? describe : describe.skip,
};
