//! The order that DBCSR's host gives a stack, so that products of one C block are adjacent.

use super::stack::{Product, Stack};
use crate::kernel::binning::{BIN_SIZE, BINS, bin_of, is_binned};

/// Sorts it by C block, or for a small shape only bins it.
pub(super) fn arrange(stack: &mut Stack) {
    if is_binned(stack.shape) {
        stack.products = binned(&stack.products);
    } else {
        stack.products.sort_by_key(|product| product.c);
    }
}

/// A full bin is written out when the next product needs its room. What is left follows bin by bin.
fn binned(products: &[Product]) -> Vec<Product> {
    let mut bins: Vec<Vec<Product>> = vec![Vec::new(); BINS as usize];
    let mut ordered = Vec::with_capacity(products.len());
    for &product in products {
        let bin = &mut bins[bin_of(product.c + 1)];
        if bin.len() == BIN_SIZE {
            ordered.append(bin);
        }
        bin.push(product);
    }
    ordered.extend(bins.into_iter().flatten());
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_bin_goes_first_and_the_rest_by_bin() {
        // The offsets 2 and 1 have the bins 10 and 4.
        let offsets = [&[1; 17][..], &[0]].concat();
        let products: Vec<Product> = (0..).zip(offsets).map(|(a, c)| Product { a, b: 0, c }).collect();
        let order: Vec<u32> = binned(&products).iter().map(|product| product.a).collect();
        assert_eq!(order, (0..16).chain([17, 16]).collect::<Vec<u32>>());
    }
}
