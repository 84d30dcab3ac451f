"""One HTML page that needs no network: a picture, beside the reasons for each node."""
