"""`--watch`: run the cases that each saved edit affects."""
