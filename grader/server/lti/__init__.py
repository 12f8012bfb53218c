"""The tool side of LTI 1.3: launches, Deep Linking, registration and grade return."""
