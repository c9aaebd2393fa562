"""The stepper: the steps themselves, and three ways to show them: as text, as a page and as frames."""
