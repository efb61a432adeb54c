"""Put rows to a language model, whose answers become one annotator's votes."""
