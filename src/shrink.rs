//! Delta debugging: the fewest items with which something still holds.

/// Removes ever shorter runs of items, until no single one can go.
pub fn remove_runs<T: Clone>(
    mut items: Vec<T>,
    mut still_holds: impl FnMut(&[T]) -> bool,
) -> Vec<T> {
    let mut size = items.len().max(1);
    loop {
        let before = items.len();
        let mut start = 0;
        while start < items.len() {
            let rest = [&items[..start], &items[(start + size).min(items.len())..]].concat();
            if still_holds(&rest) {
                items = rest;
            } else {
                start += size;
            }
        }
        if size == 1 && items.len() == before {
            return items;
        }
        size = size.min(items.len()).div_ceil(2).max(1);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_exactly_the_items_that_matter() {
        let needed = [3, 400, 998];
        let holds = |items: &[u32]| needed.iter().all(|item| items.contains(item));
        assert_eq!(super::remove_runs((0..1000).collect(), holds), needed);
    }
}
