"""From files and Python objects to baskets of coded items.

`opening.open_source` is the way in, and `source.Piece` is what comes out:

    file ──▶ text ──▶ formats ─┐
                               ├─▶ tables ──▶ layouts ──▶ cells ──▶ pieces
    object ─────────▶ python ──┘

Basket lines, lists and matrices have no columns to mind, and go straight to `cells`. Where the
options leave the layout open, `guessing` settles it or refuses.
"""
