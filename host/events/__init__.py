"""What happens to tags, for people to act on."""
