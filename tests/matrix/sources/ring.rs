#![no_std]

extern "C" {
    fn site_26(value: i32) -> i32;
    fn site_27(value: i32) -> i32;
    fn site_28(value: i32) -> i32;
}

pub struct Ring(i32);

impl Ring {
    #[inline(always)]
    fn wrap(&self) -> i32 { // function: *ring::Ring*::wrap
        unsafe { site_26(self.0) ^ 1 }
    }
}

pub mod queue {
    #[inline(never)]
    pub fn push(value: i32) -> i32 { // function: ring::queue::push
        let wrapped = super::Ring(value).wrap(); // inlines: *ring::Ring*::wrap
        unsafe { super::site_27(wrapped) ^ 2 }
    }
}

#[no_mangle]
pub extern "C" fn other_language(value: i32) -> i32 { // function: other_language
    unsafe { site_28(queue::push(value)) ^ 3 }
}
