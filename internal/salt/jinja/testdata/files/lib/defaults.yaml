a: [1, 0644, yes]
who: {{ data.id }}
