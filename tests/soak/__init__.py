"""`make soak`: mixed traffic, deploys, deletes and kills, and then the accounts."""
