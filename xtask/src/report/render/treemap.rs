//! Divides a rectangle among weights, keeping the pieces close to square.

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// The aspect ratio of the least square piece when `areas` share a strip along `side`.
fn worst_ratio(areas: &[f64], side: f64) -> f64 {
    let thickness = areas.iter().sum::<f64>() / side;
    let ratio = |area: &f64| area / (thickness * thickness);
    areas.iter().map(ratio).map(|ratio| ratio.max(1.0 / ratio)).fold(1.0, f64::max)
}

/// One piece for each weight. The weights are above zero, largest first.
pub fn squarify(weights: &[u64], mut free: Rect) -> Vec<Rect> {
    let scale = free.width * free.height / weights.iter().map(|it| *it as f64).sum::<f64>();
    let areas: Vec<_> = weights.iter().map(|weight| *weight as f64 * scale).collect();
    let mut pieces = Vec::new();
    while pieces.len() < areas.len() {
        let rest = &areas[pieces.len()..];
        let side = free.width.min(free.height);
        let worsens =
            |n: &usize| worst_ratio(&rest[..n + 1], side) > worst_ratio(&rest[..*n], side);
        let strip = &rest[..(1..rest.len()).find(worsens).unwrap_or(rest.len())];
        let thickness = strip.iter().sum::<f64>() / side;
        let upright = free.width >= free.height;
        let mut along = 0.0;
        for length in strip.iter().map(|area| area / thickness) {
            pieces.push(if upright {
                Rect { y: free.y + along, width: thickness, height: length, ..free }
            } else {
                Rect { x: free.x + along, width: length, height: thickness, ..free }
            });
            along += length;
        }
        free = if upright {
            Rect { x: free.x + thickness, width: free.width - thickness, ..free }
        } else {
            Rect { y: free.y + thickness, height: free.height - thickness, ..free }
        };
    }
    pieces
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::support::seeded())]
    #[test]
    fn pieces_tile_in_proportion(mut weights in proptest::collection::vec(1u64..1 << 28, 1..20)) {
        const SLACK: f64 = 1e-3;
        weights.sort_by(|a, b| b.cmp(a));
        let pieces = squarify(&weights, Rect { x: 0.0, y: 0.0, width: 300.0, height: 200.0 });
        let scale = 60_000.0 / weights.iter().sum::<u64>() as f64;
        assert_eq!(pieces.len(), weights.len());
        for (index, a) in pieces.iter().enumerate() {
            assert!((a.width * a.height - weights[index] as f64 * scale).abs() < SLACK);
            assert!(a.x + a.width < 300.0 + SLACK && a.y + a.height < 200.0 + SLACK);
            for b in &pieces[index + 1..] {
                assert!(a.x + a.width < b.x + SLACK || a.y + a.height < b.y + SLACK);
            }
        }
    }
}
