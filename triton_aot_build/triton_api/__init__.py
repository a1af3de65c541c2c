"""Every private name, patch and version probe of Triton. Supporting a new Triton starts here."""
