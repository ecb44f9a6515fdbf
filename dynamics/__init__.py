"""What a push does: the contact sweep, the learned corrections and their training."""
