"""What askdesk keeps: plain, versioned JSON records behind one small interface, and files."""
