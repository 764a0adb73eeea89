// Faults in a new buffer under a known chain of calls. Needs --allow-natives-syntax.
const fs = require('fs');
const PAGE = 4096, PAGES = 10, LEVELS = 15;

function touch(pages, page) {
  pages[page * PAGE] = 1;
}

function optimized(level, pages, page) {
  // The callee pops an argument that it does not expect.
  return interpreted(level, pages, page, 0) + 1;
}

function interpreted(level, pages, page) {
  return level > 1 ? optimized(level - 1, pages, page) + 1 : touch(pages, page) | 0;
}

function pause() {
  fs.writeSync(1, 'ready\n');
  fs.readSync(0, Buffer.alloc(1));
}

%NeverOptimizeFunction(interpreted);
%NeverOptimizeFunction(touch);
%PrepareFunctionForOptimization(optimized);
optimized(2, new Uint8Array(PAGE), 0);
%OptimizeFunctionOnNextCall(optimized);
optimized(2, new Uint8Array(PAGE), 0);

// Huge pages or not, each of these is a fault.
const STRIDE = 512;
const pages = new Uint8Array((2 * PAGES + 1) * STRIDE * PAGE);
for (let page = 0; page < 2 * PAGES; page++) {
  if (page % PAGES == 0)
    pause();
  optimized(LEVELS, pages, (page + 1) * STRIDE);
}
pause();
