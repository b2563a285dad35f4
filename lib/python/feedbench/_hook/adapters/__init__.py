"""One module for each framework. Its `patch` puts the meters around that framework's loader."""
