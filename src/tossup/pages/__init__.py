"""What all HTML pages share: the frame, styles and charts."""
