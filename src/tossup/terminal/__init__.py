"""What all commands share: options and printing."""
