/** Runs `work`, and gives its `value` with the `wall` and `cpu` milliseconds that it took. CPU is of all threads. */
export async function timed(work) {
  const [cpuBefore, before] = [process.cpuUsage(), performance.now()];
  const value = await work();
  const wall = performance.now() - before;
  const { user, system } = process.cpuUsage(cpuBefore);
  return { wall, cpu: (user + system) / 1000, value };
}
