//! Adding rows to a table that the user may have put in any order.

/// Puts each new row before the first old one with a greater key. The old ones keep their order.
pub(crate) fn insert_in_order<T, K: Ord>(rows: &mut Vec<T>, mut new: Vec<T>, key: impl Fn(&T) -> K) {
    new.sort_by_key(&key);
    let mut new = new.into_iter().peekable();
    for old in std::mem::take(rows) {
        while let Some(earlier) = new.next_if(|row| key(row) < key(&old)) {
            rows.push(earlier);
        }
        rows.push(old);
    }
    rows.extend(new);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_rows_keep_their_order_even_if_it_is_none() {
        let mut rows = vec![20, 40, 10];
        insert_in_order(&mut rows, vec![55, 5, 35], |&row| row);
        assert_eq!(rows, [5, 20, 35, 40, 10, 55]);
    }
}
