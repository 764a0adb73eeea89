// Chases one cycle through 32 MiB for some milliseconds of CPU time.
function chase(next, at) {
  for (let i = 0; i < 200000; i++)
    at = next[at];
  return at;
}

function drive(next, milliseconds) {
  // An indirect call through a list that the compiler cannot see through.
  const steps = [chase, (_, at) => at, (_, at) => at | 0, (_, at) => +at, (_, at) => at >> 0];
  const end = process.cpuUsage().user + milliseconds * 1000;
  for (let at = 0, i = 0; process.cpuUsage().user < end; i++)
    at = steps[i % steps.length](next, at);
}

function link(size) {
  const next = new Int32Array(size);
  for (let i = 0; i < size; i++)
    next[i] = (Math.imul(i, 1664525) + 1013904223) & (size - 1);
  return next;
}

drive(link(1 << 23), Number(process.argv[2]));
