//! `collect` into a `Vec`, in less WebAssembly: the standard one adds some 200 bytes to each place that uses it.

pub trait ToList: Iterator + Sized {
    fn to_list(self) -> Vec<Self::Item> {
        let mut list = Vec::new();
        for item in self {
            list.push(item);
        }
        list
    }
}

impl<I: Iterator> ToList for I {}
