"""From files to typed, aligned arrays, with every check of user data."""
