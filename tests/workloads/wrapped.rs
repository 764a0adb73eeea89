// Blocks that the standard library allocates. `use_NAME` touches what `make_NAME` asked for.
use std::collections::HashMap;

const PAGE: usize = 4096;
const BLOCK: usize = 16 * PAGE;
const MADV_DONTNEED: i32 = 4;

extern "C" {
    fn madvise(address: *mut u8, size: usize, advice: i32) -> i32;
}

// `mark` keeps the functions from being merged.
macro_rules! site {
    ($make:ident, $use:ident, $mark:expr, |$size:ident| $owner:expr, |$it:ident| $bytes:expr) => {
        #[no_mangle]
        #[inline(never)]
        unsafe fn $use(block: *mut u8) {
            let first = block.add(block.align_offset(PAGE));
            madvise(first, BLOCK - PAGE, MADV_DONTNEED);
            let mut at = 0;
            while at < BLOCK - PAGE {
                *first.add(at) = $mark;
                at += PAGE;
            }
        }

        #[no_mangle]
        #[inline(never)]
        unsafe fn $make($size: usize) {
            let mut $it = $owner;
            $use($bytes);
            std::mem::forget($it);
        }
    };
}

site!(make_vector, use_vector, 1, |size| vec![0u8; size], |it| it.as_mut_ptr());
site!(make_boxed, use_boxed, 2, |_size| Box::new([0u8; BLOCK]), |it| it.as_mut_ptr());
site!(make_string, use_string, 3, |size| "x".repeat(size), |it| it.as_mut_ptr());
site!(make_collected, use_collected, 4,
      |size| (0..2 * size).filter(|n| n % 2 == 0).map(|n| n as u8).collect::<Vec<_>>(),
      |it| it.as_mut_ptr());
site!(make_pushed, use_pushed, 5, |size| {
    let mut bytes = Vec::new();
    while bytes.len() < size {
        bytes.push(1u8);
    }
    bytes
}, |it| it.as_mut_ptr());
site!(make_hashed, use_hashed, 6, |size| {
    let mut map = HashMap::with_capacity(1);
    map.insert(size, [0u8; BLOCK]);
    map
}, |it| it.values_mut().next().unwrap().as_mut_ptr());

fn main() {
    let size = BLOCK * std::env::args().count();
    unsafe {
        make_vector(size);
        make_boxed(size);
        make_string(size);
        make_collected(size);
        make_pushed(size);
        make_hashed(size);
    }
}
