"""Questions asked in advance: what does a treatment do, and what modifies its effect?"""
