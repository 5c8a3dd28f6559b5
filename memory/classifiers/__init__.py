"""Small models that judge a text from its vector, and so work in every language that the embedding model knows."""
