"""A store on HTTP. It checks who asks, and leaves every decision about a Run to the library."""
