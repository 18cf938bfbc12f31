# The nine tools, in the form of verl's tool configuration.
tools:
  - tool_schema:
      type: function
      function:
        name: list_dir
        description: Show what a folder of the workspace holds.
        parameters:
          type: object
          properties:
            path: {type: string, description: "The folder; the workspace's top if left out."}
            recursive: {type: boolean, description: Go into its subfolders too.}
            limit: {type: integer, description: Show at most this many entries.}
          required: []
  - tool_schema:
      type: function
      function:
        name: read_file
        description: Show the beginning of a text file.
        parameters:
          type: object
          properties:
            path: {type: string, description: The file.}
            limit: {type: integer, description: Show at most this many characters.}
          required: [path]
  - tool_schema:
      type: function
      function:
        name: write_file
        description: Make or replace a text file, and any folders that it needs.
        parameters:
          type: object
          properties:
            path: {type: string, description: The file.}
            content: {type: string, description: All of its text.}
          required: [path, content]
  - tool_schema:
      type: function
      function:
        name: edit_file
        description: Swap one passage of a file for another.
        parameters:
          type: object
          properties:
            path: {type: string, description: The file.}
            old_text: {type: string, description: "The passage, letter for letter."}
            new_text: {type: string, description: What takes its place.}
            replace_all: {type: boolean, description: "Swap every occurrence; otherwise there must be just one."}
          required: [path, old_text, new_text]
  - tool_schema:
      type: function
      function:
        name: apply_patch
        description: Make several edits in order, stopping at the first that fails.
        parameters:
          type: object
          properties:
            changes_json: {type: string, description: A JSON array in which each object has edit_file's arguments.}
          required: [changes_json]
  - tool_schema:
      type: function
      function:
        name: grep
        description: Find the lines that match a pattern.
        parameters:
          type: object
          properties:
            pattern: {type: string, description: "A regular expression, in Python's syntax."}
            glob: {type: string, description: "Which files to search; **/* if left out."}
            limit: {type: integer, description: Show at most this many lines.}
          required: [pattern]
  - tool_schema:
      type: function
      function:
        name: find
        description: Find files by name.
        parameters:
          type: object
          properties:
            pattern: {type: string, description: "A glob, such as logs/*.txt; **/* if left out."}
            limit: {type: integer, description: Show at most this many files.}
          required: []
  - tool_schema:
      type: function
      function:
        name: mkdir
        description: Make a folder, and any that lead to it.
        parameters:
          type: object
          properties:
            path: {type: string, description: The folder.}
          required: [path]
  - tool_schema:
      type: function
      function:
        name: bash
        description: >-
          Run shell commands or Python at the top of the workspace. Give one of command, script and
          path. There is no network. A lone &, backticks, process substitution and ../ are refused.
        parameters:
          type: object
          properties:
            command: {type: string, description: A command line.}
            script: {type: string, description: The text of a shell script.}
            path: {type: string, description: A shell or Python script in the workspace.}
            timeout: {type: number, description: Seconds that it may take; 20 if left out.}
          required: []
