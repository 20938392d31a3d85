"""An atlas as a picture and as a page."""
