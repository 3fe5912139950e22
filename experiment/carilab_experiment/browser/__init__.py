"""Sessions in a web browser: the player, what it is given, and what it sends back."""
