"""Tree search over many games at once. It knows no particular game and no network."""
