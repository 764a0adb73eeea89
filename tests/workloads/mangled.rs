// Faults in a function of a module, once on each page of a static.
mod shop {
    const PAGE: usize = 4096;
    const PAGES: usize = 50;

    #[repr(align(4096))]
    struct Shelves([u8; PAGES * PAGE]);

    static mut SHELVES: Shelves = Shelves([0; PAGES * PAGE]);

    #[inline(never)]
    pub fn fill() {
        for page in 0..PAGES {
            unsafe { std::ptr::addr_of_mut!(SHELVES.0[page * PAGE]).write_volatile(1) }
        }
    }
}

fn main() {
    shop::fill();
}
