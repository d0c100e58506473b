export default {
  test: {
    pool: "threads",
    isolate: false,
    maxWorkers: 1,
  },
};
