"""The public calls. `streamfim` itself exports them."""
