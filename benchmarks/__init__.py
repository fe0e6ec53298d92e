"""Speed against peers, and the studies of the two papers."""
