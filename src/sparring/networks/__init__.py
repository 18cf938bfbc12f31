"""Networks and their optimisers, whichever algorithm trains them."""
