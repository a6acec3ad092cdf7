"""The application around the views: key bindings, dialogs, file jobs and lessons."""
