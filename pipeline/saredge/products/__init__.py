"""What a user asks for. Each product is a tile function and a writer."""
