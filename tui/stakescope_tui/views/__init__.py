"""The app's views: the base classes here, and one view for each study in `studies`."""
