const wanted = Boolean(process.env.E2E_THOROUGH);

/** For a further variant of what `npm test` shows once. With them all, it is too slow for CI on some machines. */
export const thorough = {
  test: wanted ? test : test.skip,
  describe: wanted ? describe : describe.skip,
};
