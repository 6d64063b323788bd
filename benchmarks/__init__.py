"""Speed, as ratios against peers in one run. See docs/performance.md."""
