"""The rival measures of influence, by kind of model."""
