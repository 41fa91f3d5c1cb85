"""Arrays, text and exact values, to and from bit patterns."""
