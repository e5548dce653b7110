//! Recorded stacks: a CSV file with a row for each product, in the order in which the GPU gets them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::sheet::{Sheet, SheetRow};
use crate::kernel::{MAX_STACK_SIZE, Shape};
use crate::stacks::{Extent, Product, RecordedStacks, Stack};

/// Of all files: a hundred full stacks, each of which a timing has to launch.
const MAX_PRODUCTS: usize = 3_000_000;
/// Of all files, since a timing queues them all at once.
const MAX_STACKS: usize = 256;

/// Reads the stacks of all these files.
pub fn read_stacks(paths: &[PathBuf]) -> Result<RecordedStacks> {
    let mut stacks = Vec::new();
    for path in paths {
        add_file(&mut stacks, path)?;
    }
    RecordedStacks::new(stacks)
}

/// Writes the first of these stacks, as many as can be read back. Returns their number.
pub fn write_stacks(stacks: &[Stack], out: &mut dyn Write) -> io::Result<usize> {
    writeln!(out, "stack,m,n,k,a,b,c")?;
    let mut written = 0;
    let mut all_products = 0;
    for Stack { shape: Shape { m, n, k }, products } in stacks.iter().take(MAX_STACKS) {
        let products = &products[..products.len().min(MAX_STACK_SIZE as usize)];
        all_products += products.len();
        if all_products > MAX_PRODUCTS {
            break;
        }
        for Product { a, b, c } in products {
            writeln!(out, "{written},{m},{n},{k},{},{},{}", a + 1, b + 1, c + 1)?;
        }
        written += 1;
    }
    Ok(written)
}

fn add_file(stacks: &mut Vec<Stack>, path: &Path) -> Result<()> {
    let mut products: usize = stacks.iter().map(|stack| stack.products.len()).sum();
    let mut by_number: BTreeMap<u32, Stack> = BTreeMap::new();
    Sheet::open(path)?.for_each_row(|row| {
        let number = row.whole("stack")?;
        add_product(by_number.entry(number).or_insert(Stack { shape: row.shape()?, products: Vec::new() }), row)?;
        products += 1;
        ensure!(products <= MAX_PRODUCTS, "this makes more products than the limit of {MAX_PRODUCTS}");
        ensure!(stacks.len() + by_number.len() <= MAX_STACKS, "this makes more stacks than the limit of {MAX_STACKS}");
        Ok(())
    })?;
    for (number, stack) in by_number {
        refuse_overlaps(&stack).with_context(|| format!("{}, stack {number}", path.display()))?;
        stacks.push(stack);
    }
    Ok(())
}

fn add_product(stack: &mut Stack, row: &SheetRow) -> Result<()> {
    let shape = row.shape()?;
    ensure!(
        shape == stack.shape,
        "this product is {shape}, but its stack has {}; DBCSR leaves a stack of mixed shapes to the CPU",
        stack.shape
    );
    ensure!(stack.products.len() < MAX_STACK_SIZE as usize, "its stack has more than {MAX_STACK_SIZE} products");
    stack.products.push(Product { a: offset(row, "a")?, b: offset(row, "b")?, c: offset(row, "c")? });
    Ok(())
}

/// From 0, where the file counts from 1.
fn offset(row: &SheetRow, column: &str) -> Result<u32> {
    if let Some(number) = row.number(column)?.filter(|number| !(1.0..=f64::from(i32::MAX)).contains(number)) {
        bail!("{column} is {number}, but offsets count from 1 and end at {}", i32::MAX);
    }
    Ok(row.count(column)? - 1)
}

/// Blocks of C that overlap show that the offsets are something else, such as the numbers of blocks.
fn refuse_overlaps(stack: &Stack) -> Result<()> {
    let length = Extent::of_blocks(stack.shape).c as u32;
    let mut offsets: Vec<u32> = stack.products.iter().map(|product| product.c + 1).collect();
    offsets.sort_unstable();
    offsets.dedup();
    match offsets.array_windows().find(|[first, next]| next - first < length) {
        Some([first, next]) => {
            bail!("the C blocks at {first} and {next} overlap; offsets count elements, {length} a block")
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    fn read(rows: &str) -> Result<RecordedStacks> {
        read_stacks(&[Folder::new().write("stacks.csv", format!("stack,m,n,k,a,b,c\n{rows}"))])
    }

    #[test]
    fn the_rows_of_threads_may_alternate() {
        let apart = read("0,2,2,2,1,5,1\n0,2,2,2,5,1,1\n1,3,3,3,10,1,10\n").unwrap();
        assert_eq!(read("0,2,2,2,1,5,1\n1,3,3,3,10,1,10\n0,2,2,2,5,1,1\n").unwrap(), apart);
        assert_eq!(apart.extent("2x2x2".parse().unwrap()).unwrap(), Extent { a: 8, b: 8, c: 4 });
    }

    #[test]
    fn what_is_written_is_read_back_up_to_the_limit() {
        let stack = |c| Stack { shape: Shape { m: 1, n: 2, k: 3 }, products: vec![Product { a: 0, b: 6, c }] };
        let stacks: Vec<Stack> = (0..=MAX_STACKS as u32).map(stack).collect();
        let mut text = Vec::new();
        assert_eq!(write_stacks(&stacks, &mut text).unwrap(), MAX_STACKS);
        let read = read_stacks(&[Folder::new().write("stacks.csv", text)]).unwrap();
        assert_eq!(read, RecordedStacks::new(stacks[..MAX_STACKS].into()).unwrap());
    }

    #[test]
    fn a_bad_row_is_refused_with_its_line_and_cause() {
        for (second_row, cause) in [
            ("0,2,2,2,0,1,1", "line 3: a is 0, but offsets count from 1"),
            ("0,2,2,2,1,-4,1", "line 3: b is -4, but offsets count from 1"),
            ("0,2,2,2,1,1,3000000000", "line 3: c is 3000000000, but offsets count from 1 and end at 2147483647"),
            ("0,2,2,3,1,1,1", "line 3: this product is 2x2x3, but its stack has 2x2x2"),
            ("0,2,2,2,1,1,2", "stack 0: the C blocks at 1 and 2 overlap"),
        ] {
            let message = format!("{:#}", read(&format!("0,2,2,2,1,1,1\n{second_row}\n")).unwrap_err());
            assert!(message.contains(cause), "{message}");
        }
    }
}
