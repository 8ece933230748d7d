//! Typed device addresses.

use super::device::Address;
use std::fmt;
use std::marker::PhantomData;

/// A `T*` in the kernels.
#[repr(transparent)]
pub struct Ptr<T>(pub Address, PhantomData<fn() -> T>);

impl<T> Ptr<T> {
    pub const NULL: Self = Self::at(0);

    pub const fn at(address: Address) -> Self {
        Ptr(address, PhantomData)
    }

    pub fn offset(self, items: usize) -> Self {
        Self::at(self.0 + (items * size_of::<T>()) as Address)
    }

    pub fn cast<U>(self) -> Ptr<U> {
        Ptr::at(self.0)
    }
}

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> fmt::Debug for Ptr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}
