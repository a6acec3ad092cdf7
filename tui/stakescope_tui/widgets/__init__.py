"""The widgets and dialogs that the app and its views are built from."""
