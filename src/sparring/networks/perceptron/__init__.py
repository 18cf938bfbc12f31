"""The multilayer perceptron of Deep CFR and of hold'em's card model."""
