"""Every sentence, table and plot."""
