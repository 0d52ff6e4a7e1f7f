# Measures every host of an inventory, and fetches the runs into a folder for each host.
#
#   ansible-playbook -i INVENTORY packaging/fleet.yml -e ktoll_bundle=dist/ktoll-VERSION-x86_64.tar.gz
#
# It needs no root on the hosts, and leaves nothing on them. A host that fails stops no other.
- name: Measure with ktoll
  hosts: all
  gather_facts: false
  strategy: free
  vars:
    # Relative paths start where ansible-playbook was run, not beside this file.
    bundle: "{{ ktoll_bundle | realpath }}"
    fetched_to: "{{ ktoll_results | default('fleet') | realpath }}/{{ inventory_hostname }}"
    # The home folder, since /tmp is often mounted noexec.
    unpack_under: "{{ ktoll_folder | default('~') }}"
    flags: "{{ ktoll_flags | default('') }}"
    label: "{{ ['--label', ktoll_label] if ktoll_label is defined else [] }}"

  tasks:
    - name: Check that a bundle is named
      ansible.builtin.assert:
        that: ktoll_bundle is defined
        fail_msg: Make a bundle with scripts/bundle, and name it with -e ktoll_bundle=FILE
        quiet: true

    - name: Make a folder to work in
      ansible.builtin.tempfile:
        state: directory
        path: "{{ unpack_under }}"
        prefix: ktoll.
      register: work

    - name: Measure, and fetch whatever was measured
      block:
        - name: Unpack the bundle
          ansible.builtin.unarchive:
            src: "{{ bundle }}"
            dest: "{{ work.path }}"
            extra_opts: [--strip-components=1]

        - name: Run the suite
          ansible.builtin.command:
            argv: "{{ [work.path + '/ktoll', 'run', '--results', work.path + '/runs'] + label + flags.split() }}"
          loop: "{{ range(ktoll_runs | default(1) | int) | list }}"

      always:
        - name: List the runs
          ansible.builtin.find:
            paths: "{{ work.path }}/runs"
            patterns: "*.json"
          register: runs

        - name: Fetch the runs
          ansible.builtin.fetch:
            src: "{{ item }}"
            dest: "{{ fetched_to }}/"
            flat: true
          loop: "{{ runs.files | map(attribute='path') | list }}"

        - name: Remove the folder
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent
