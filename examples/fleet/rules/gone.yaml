rules:
  - name: gone
    on: natron/minion/*/lost
    steps:
      - id: announce
        slack:
          text: ":red_circle: ${{ minion }} has been gone for ten minutes"
      - id: news
        wait:
          on:
            - natron/minion/${{ minion }}/back
            # If it was back before this run began, its next return will do.
            - salt/job/*/ret/${{ minion }}
            - salt/key
          if: next.minion == minion and (next.tag != "salt/key" or next.data.act == "delete")
        timeout: 30d
      - if: steps.news.tag != "salt/key"
        slack:
          update: announce
          text: ":large_green_circle: ${{ minion }} was gone, and is back"
      - if: steps.news.tag == "salt/key"
        slack:
          update: announce
          text: ":white_circle: ${{ minion }} was gone, and its key has been deleted"
