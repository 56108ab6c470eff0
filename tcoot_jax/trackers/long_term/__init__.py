"""`tcoot-lt`, which joins the two papers."""
